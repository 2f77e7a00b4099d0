/* Devices: the CUDA contexts whose memory the application passes, and Weft's work in them.
 *
 * Nothing here calls the driver until weft_device_of is asked about an address, and that makes no
 * call until the application has loaded the driver. Every function leaves the thread's current
 * context as it found it. A device's record lasts until weft_devices_stop; once its context has
 * been reset or destroyed, work on it fails. */
#pragma once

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

/* Make the device's context current, for a library that needs that, and put the old one back. */
int weft_device_enter(weft_device *device);
void weft_device_leave(void);

/* Work */

/* Each device has two streams, so that data can leave and arrive at once. */
typedef enum {
    WEFT_OUTWARD,
    WEFT_INWARD,
    WEFT_LANES,
} weft_lane;

typedef enum {
    WEFT_WORK_COPY,   /* `length` bytes, between any two kinds of memory */
    WEFT_WORK_PACK,   /* as weft_pack, from the base `from` */
    WEFT_WORK_UNPACK, /* as weft_unpack, to the base `to` */
    WEFT_WORK_REDUCE, /* to = from op right, for `length` elements */
} weft_work_kind;

/* Except in a copy, every address is the device's own, or else pinned or imported. */
typedef struct {
    weft_work_kind kind;
    void *to;
    const void *from;
    const void *right;
    size_t offset;
    size_t length;
    const weft_datatype *type;
    weft_operation operation;
    weft_device *source; /* of a copy, if that is another device */
} weft_work;

/* Whether a device has the arithmetic for a number. It needs no context. */
bool weft_device_can_reduce(weft_number number);

typedef void weft_done(void *owner, int error);

/* Does the work, and waits for it. Its results are then there for every stream. */
int weft_device_run(weft_device *device, weft_lane lane, const weft_work *work);

/* Starts the work. Unless that fails, weft_devices_poll calls `done` when it has ended. */
int weft_device_start(weft_device *device, weft_lane lane, const weft_work *work, weft_done *done,
                      void *owner);

/* How many have been started and have not ended. */
extern size_t weft_device_works;

/* Returns whether any ended. */
WEFT_NOINLINE bool weft_devices_poll(void);

/* Memory */

/* The driver allocates slowly, and waits for the whole device when it frees, so memory is lent. */
typedef struct weft_loan weft_loan;

/* Memory on the device, which can be exported; or else `pinned` on the host, which every device can
 * reach. */
int weft_device_borrow(weft_device *device, bool pinned, size_t bytes, weft_loan **loan,
                       void **address);
void weft_device_give_back(weft_loan *loan);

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

/* These return false or NULL if the driver refuses. The second gives the exporter's `address` as
 * the device sees it, which holds for the work that is started next. */
bool weft_device_export(weft_device *device, const void *address, weft_ipc_handle *ticket);
void *weft_device_import(weft_device *device, int exporter, const weft_ipc_handle *ticket,
                         uintptr_t address);
