/* Devices: the CUDA contexts whose memory the application passes, and what Weft does in them.
 *
 * Nothing here calls the driver until weft_device_of is asked about an address, and that makes no
 * call until the application has loaded the driver. Every function leaves the thread's current
 * context as it found it. A device's record lasts until weft_devices_stop; once its context has
 * been reset or destroyed, operations on it fail. */
#pragma once

#include "base/wait_set.h"
#include "cuda/loader.h"
#include "op/op.h"

typedef struct weft_device weft_device;

/* Finds the device whose memory an application's address is in, or NULL for the host's. Waits for
 * blocking copies that may still be on their way to it. `scattered` says that the data may lie in
 * other allocations too. */
WEFT_NOINLINE int weft_device_of(const void *address, bool scattered, weft_device **device);

/* Waits for blocking copies again, on behalf of buffers that were located earlier. */
int weft_devices_catch_up(void);

/* Frees what Weft holds in the contexts that still exist. */
void weft_devices_stop(void);

/* Entering makes the device's context current, and lets this thread call the driver while another
 * captures a graph. Leaving restores both. The pairs may be nested. */
int weft_device_enter(weft_device *device);
void weft_device_leave(void);

/* Operations */

/* Each device has two streams, so that data can leave and arrive at once. */
typedef enum {
    WEFT_OUTWARD,
    WEFT_INWARD,
    WEFT_DIRECTIONS,
} weft_direction;

typedef enum {
    WEFT_DEVICE_COPY,   /* `length` bytes, between any two kinds of memory */
    WEFT_DEVICE_PACK,   /* as weft_pack, from the base `from` */
    WEFT_DEVICE_UNPACK, /* as weft_unpack, to the base `to` */
    WEFT_DEVICE_REDUCE, /* to = from op right, for `length` elements */
} weft_device_op_kind;

/* Except in a copy, every address is the device's own, or else pinned or imported. */
typedef struct {
    weft_device_op_kind kind;
    void *to;
    const void *from;
    const void *right;
    size_t offset;
    size_t length;
    const weft_datatype *type;
    weft_operation operation;
    weft_device *source; /* of a copy, if that is another device */
} weft_device_op;

/* Whether a device has the arithmetic for a number. It needs no context. */
bool weft_device_can_reduce(weft_number number);

/* Is told that something which was started for `owner` has ended. */
typedef void weft_done(void *owner, int error);

/* Starts an operation. Unless that fails, `done` is called once it has ended, and its results are
 * then there for every stream. The operations of one direction end in order. */
int weft_device_start(weft_device *device, weft_direction direction, const weft_device_op *op,
                      weft_done *done, void *owner);

/* How many operations have been started and have not ended. */
extern size_t weft_device_ops_pending;

/* Calls `done` for the operations that have ended. Returns whether there were any. */
WEFT_NOINLINE bool weft_devices_poll(void);

/* Waits for one of the operations that `owner` has under way, and calls `done` for that alone. */
void weft_devices_await(const void *owner);

/* Has the end of any operation that is under way end a sleep on `set`. */
void weft_devices_arm(weft_wait_set *set);

/* Memory */

/* The driver allocates slowly, and waits for the whole device when it frees, so memory is pooled.
 */
typedef struct weft_pool_block weft_pool_block;

/* Memory on the device, which can be exported; or else `pinned` on the host, which every device can
 * reach. */
int weft_pool_get(weft_device *device, bool pinned, size_t bytes, weft_pool_block **block,
                  void **address);
void weft_pool_put(weft_pool_block *block);

/* What another process on this host needs to reach an allocation. */
typedef struct {
    char handle[64];
    uint64_t id;
    uintptr_t start;
    size_t bytes;
} weft_ipc_handle;

/* Whether other processes and network cards can reach the allocation that this range lies in. That
 * is so of cudaMalloc's memory, and not of managed, pool or cuMemCreate memory. */
bool weft_device_can_export(const void *address, size_t bytes);

/* Returns false if the driver refuses. */
bool weft_device_export(weft_device *device, const void *address, weft_ipc_handle *ipc);

/* The exporter's `address` as the device sees it, which holds for the operation that is started
 * next. NULL if the driver refuses. */
void *weft_device_import(weft_device *device, int exporter, const weft_ipc_handle *ipc,
                         uintptr_t address);
