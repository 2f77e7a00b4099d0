#include "coll/choices.h"

#include "base/plain.h"
#include "base/trace.h"
#include "object/abi.h"
#include "object/handle.h"

#define NAME(algorithm) #algorithm,
const char *const weft_choice_names[WEFT_CHOICES] = {"none", WEFT_EACH_CHOICE(NAME)};

void weft_report_choice(const weft_plan *plan, weft_choice choice)
{
    if (weft_tracing(WEFT_TRACE_COLLECTIVES)) {
        weft_trace(WEFT_TRACE_COLLECTIVES, "chooses %s for %d ranks of %s",
                   weft_choice_names[choice], plan->size,
                   weft_plain(weft_comm_name(plan->request->comm)).text);
    }
    const int communicator = weft_handle_toint(
        weft_program_abi.handle_out(weft_comm_known_as(plan->request->comm)->handle));
    weft_report(WEFT_ALGORITHM_CHOSEN, &(weft_choice_facts){communicator, choice, plan->size});
}
