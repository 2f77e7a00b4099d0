/* A handshake makes an intercommunicator of two groups, from any jobs. Each group's leader swaps
 * with the other's what its members have to say, and tells them what it got. Members of different
 * jobs come away able to talk to each other, whether or not they had met before. */
#pragma once

#include "comm/dynamic/socket.h"
#include "comm/exchange.h"

typedef struct {
    weft_comm *comm; /* this side */
    int leader;

    /* Only the leader reads the fields below. */
    int refusal; /* a fault that it has found, with which its whole group fails */
    const weft_socket
        *connection; /* to the other leader, or NULL to reach it as `remote_leader` of `bridge` */
    weft_comm *bridge;
    int remote_leader;
    weft_swap_key key;
} weft_handshake;

/* Is collective over both sides. */
int weft_shake_hands(const weft_handshake *handshake, weft_comm **made);
