/* A meeting makes an intercommunicator of two groups, from any jobs. Each group's leader swaps with
 * the other's what its members have to say, and tells them what it got. Members of different jobs
 * come away able to talk to each other, whether or not they had met before. */
#pragma once

#include "comm/dynamic/socket.h"
#include "object/communicator.h"

typedef struct {
    weft_comm *comm; /* this side */
    int leader;

    /* Only the leader reads the rest. */
    int refusal;           /* a fault that it has found, with which its whole group fails */
    const weft_wire *wire; /* to the other leader, or NULL if these three lead there: */
    weft_comm *bridge;
    int remote_leader;
    const char *key;
} weft_meeting;

/* Is collective over both sides. */
int weft_meet(const weft_meeting *meeting, weft_comm **made);
