/* A created window's device memory, which the other ranks of its host map by CUDA IPC. */
#pragma once

#include "rma/window.h"

/* Exports this rank's part, which is on a device, if some rank might map it. Returns whether it
 * has. */
bool weft_window_export(const weft_window *window, const weft_buffer *memory,
                        weft_ipc_handle *handle);

/* Gives an update's target as the device of the origin's buffers reaches it, until the mapping is
 * released. Returns NULL, and leaves `target` alone, if that device cannot map it. */
weft_ipc_mapping *weft_window_import(const weft_window *window, const weft_target *part,
                                     const weft_update *update, weft_buffer *target);
