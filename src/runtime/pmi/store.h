/* The job's key-value store on a PMI-1 server. What is put can be got after the next barrier. */
#pragma once

#include "runtime/pmi/message.h"

/* Learns the store's name and limits. */
int weft_pmi_store_open(void);
const char *weft_pmi_store_name(void);

/* For a short text without blanks. `text` is left empty if the key is absent. */
int weft_pmi_put_text(const char *key, const char *text);
int weft_pmi_get_text(const char *key, weft_pmi_message *text);

/* For any bytes, which take as many of the server's keys as they need. The caller frees what it has
 * got. */
int weft_pmi_put(const char *key, const void *value, size_t length);
int weft_pmi_get(const char *key, void **value, size_t *length);
bool weft_pmi_has(const char *key);
