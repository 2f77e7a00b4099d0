#include "coll/choices.h"

#include "core/handle.h"

void weft_report_choice(const weft_plan *plan, weft_choice choice)
{
    const int communicator = weft_handle_toint(plan->request->comm->handle);
    weft_report(WEFT_ALGORITHM_CHOSEN, &(weft_choice_facts){communicator, choice, plan->size});
}
