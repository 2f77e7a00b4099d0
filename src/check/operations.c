/* Users' operations. Each is given copies of its operands that end where memory does. */
#include "base/error.h"
#include "base/lock.h"
#include "check/amount.h"
#include "check/parts.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    GUARD = 16 * 1024 * 1024, /* of addresses alone, so that a wide stride lands in it too */
    MOST_GIVEN_WHOLE = 4096,
};

typedef struct {
    char *mapping;
    size_t usable;
    weft_buffer copy;
} guarded;

typedef struct {
    guarded operands[2];
    sigjmp_buf escape;
    volatile int overrun; /* which operand */
    const char *volatile address;
    volatile weft_call_site culprit;
} attempt;

static _Thread_local attempt *current __attribute__((tls_model("initial-exec")));
static struct sigaction displaced;

static weft_call_site instruction_of(const ucontext_t *context)
{
#if defined(__x86_64__)
    return (weft_call_site)context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    return (weft_call_site)context->uc_mcontext.pc;
#else
    return NULL;
#endif
}

/* Gives the signal to whoever had it before. A fault happens again when this returns. */
static void pass_on(int number, siginfo_t *info)
{
    sigaction(number, &displaced, NULL);
    if (info->si_code <= 0) {
        raise(number);
    }
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    for (int i = 0; current && info->si_code > 0 && i < 2; i++) {
        const guarded *operand = &current->operands[i];
        if ((uintptr_t)info->si_addr - (uintptr_t)(operand->mapping + operand->usable) < GUARD) {
            current->overrun = i;
            current->address = info->si_addr;
            current->culprit = instruction_of(context);
            siglongjmp(current->escape, 1);
        }
    }
    pass_on(number, info);
}

/* The handler is there only while some thread is in an operation. */
static void count_attempts(int change)
{
    static int attempts;
    attempts += change;
    struct sigaction present;
    sigaction(SIGSEGV, NULL, &present);
    const bool installed = present.sa_sigaction == on_fault;
    if (attempts > 0 && !installed) {
        displaced = present;
        sigaction(
            SIGSEGV,
            &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK},
            NULL);
    } else if (attempts == 0 && installed) {
        sigaction(SIGSEGV, &displaced, NULL);
    }
}

static guarded guard(const weft_buffer *original)
{
    weft_datatype *type = original->type;
    ptrdiff_t low;
    ptrdiff_t high;
    weft_elements_span(type, original->bytes / type->size, &low, &high);
    high = (high + (ptrdiff_t)type->alignment - 1) & -(ptrdiff_t)type->alignment;
    guarded made = {.usable = weft_round_up(high - low, getpagesize())};
    made.mapping = mmap(NULL, made.usable + GUARD, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (made.mapping == MAP_FAILED || mprotect(made.mapping, made.usable, PROT_READ | PROT_WRITE)) {
        weft_insist(weft_fail_memory(made.usable));
    }
    made.copy = weft_buffer_of((void *)((uintptr_t)made.mapping + made.usable - high),
                               original->bytes, type);
    weft_buffer_copy(&made.copy, original);
    return made;
}

_Noreturn static void report(const attempt *failed, const char *call,
                             const weft_reduction *reduction)
{
    weft_callback_end(call);
    const guarded *operand = &failed->operands[failed->overrun];
    const weft_buffer *copy = &operand->copy;
    const size_t count = copy->bytes / copy->type->size;
    const weft_witness caller =
        weft_witness_of(weft_origin_here(), weft_phrase_of("gives the operation %s, so *len is %zu",
                                                           weft_amount_text(copy).text, count));
    const weft_call_site function = reduction->function ? (weft_call_site)reduction->function
                                                        : (weft_call_site)reduction->function_c;
    const weft_witness operation = weft_witness_of(
        (weft_origin){"the operation", function},
        weft_phrase_of("touches byte %td of %s, at %.160s", failed->address - (char *)copy->base,
                       failed->overrun ? "inoutvec" : "invec",
                       weft_call_site_text(failed->culprit).text));
    weft_fault("a user operation reads or writes past len elements.", &caller, &operation,
               "MPI may split a reduction into segments, and call the operation on each. The "
               "operation must honour len:\nloop to *len, and not to the count that the reduction "
               "was given.");
}

static void operate_on(weft_user_call *call, const weft_reduction *reduction, weft_buffer in,
                       weft_buffer inout)
{
    if (in.bytes == 0) {
        return;
    }
    attempt own = {.operands = {guard(&in), guard(&inout)}};
    attempt *outer = current; /* An operation may call MPI_Reduce_local. */
    const char *name = weft_call;
    count_attempts(+1);
    if (sigsetjmp(own.escape, true)) {
        report(&own, name, reduction);
    }
    current = &own;
    call(reduction, &own.operands[0].copy, &own.operands[1].copy, in.bytes / in.type->size);
    current = outer;
    count_attempts(-1);
    weft_buffer_copy(&inout, &own.operands[1].copy);
    for (int i = 0; i < 2; i++) {
        munmap(own.operands[i].mapping, own.operands[i].usable + GUARD);
    }
}

/* A vector that some algorithm might split is split here, whichever one runs. */
void weft_operate_guarded(weft_user_call *call, const weft_reduction *reduction,
                          const weft_buffer *in, const weft_buffer *inout, size_t count)
{
    const size_t first = in->bytes > MOST_GIVEN_WHOLE ? count / 2 * in->type->size : in->bytes;
    operate_on(call, reduction, weft_slice(*in, 0, first), weft_slice(*inout, 0, first));
    operate_on(call, reduction, weft_slice(*in, first, in->bytes),
               weft_slice(*inout, first, in->bytes));
}
