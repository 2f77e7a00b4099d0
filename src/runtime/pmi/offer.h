/* Whether the PMI-1 variables (runtime/pmi/variables.h) are meant for this process. They may have
 * been inherited from a rank, or from a launcher that has started another launcher. */
#pragma once

#include "base/base.h"

typedef enum {
    WEFT_PMI_ABSENT,  /* or a PMIx launcher has started this process since */
    WEFT_PMI_TAKEN,   /* by another process, which is the rank */
    WEFT_PMI_OFFERED, /* and now claimed by this process */
} weft_pmi_offer;

weft_pmi_offer weft_pmi_find_offer(void);

/* Once they are claimed: whether the server is the one at PMI_PORT, and not the one on PMI_FD. */
bool weft_pmi_offer_is_port(void);
