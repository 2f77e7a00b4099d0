#include "api/attributes.h"

#include "api/call.h"
#include "base/table.h"

#include <assert.h>
#include <stdlib.h>

typedef struct {
    weft_link link;
    weft_entry entry;
    weft_keyval *key;
    void *value; /* or the integer that Fortran gave */
    weft_value_form form;
    bool leaving; /* its delete callback is running */
} attribute;

/* Every attribute of every object, by its list and its key. */
static weft_table table = {.buckets = table.first_buckets, .bits = WEFT_TABLE_FIRST_BITS};

static weft_envelope envelope_of(const weft_list *list, const weft_keyval *key)
{
    weft_envelope envelope = weft_envelope_of_number((uintptr_t)list);
    envelope.tag = (int)key->handle;
    return envelope;
}

static attribute *attribute_at(weft_link *link)
{
    return link ? weft_container_of(link, attribute, link) : NULL;
}

/* C sees Fortran's integers through a pointer. Fortran, and an int, get the low bytes. */
static void *seen_by(weft_value_form viewer, attribute *seen)
{
    return viewer == WEFT_VALUE_POINTER && seen->form != viewer ? &seen->value : seen->value;
}

/* A delete callback may set its own key again, and then the later attribute is the one. */
static attribute *find(const weft_list *list, const weft_keyval *key)
{
    weft_entry *oldest = *weft_table_find(&table, envelope_of(list, key));
    return oldest ? weft_container_of(oldest->older, attribute, entry) : NULL;
}

static int add(weft_list *list, weft_keyval *key, void *value)
{
    attribute *added;
    WEFT_TRY(WEFT_ALLOCATE(added, 1));
    *added = (attribute){.entry.envelope = envelope_of(list, key), .key = key, .value = value};
    key->references++;
    weft_list_append(list, &added->link);
    weft_table_add(&table, &added->entry);
    return MPI_SUCCESS;
}

static void forget(weft_list *list, attribute *gone)
{
    weft_list_remove(list, &gone->link);
    assert(list->last != &gone->link);
    weft_table_remove(&table, &gone->entry);
    if (table.envelopes == 0 && table.bits > WEFT_TABLE_FIRST_BITS) {
        weft_table_stop(&table, NULL);
        weft_table_start(&table);
    }
    weft_keyval_release(gone->key);
    free(gone);
}

/* Meanwhile the attribute can still be read. */
static int run_delete_callback(weft_attributes owner, attribute *old)
{
    const weft_keyval *key = old->key;
    if (!key->delete) {
        return MPI_SUCCESS;
    }
    old->leaving = true;
    const char *call = weft_callback_begin();
    const int code = key->calls->delete (key, weft_program_abi.handle_out(owner.handle),
                                         seen_by(key->form, old));
    weft_callback_end(call);
    old->leaving = false;
    return weft_callback_error(code, "delete callback of the key %d", key->number);
}

static int delete_one(weft_attributes owner, attribute *old)
{
    if (old && !old->leaving) {
        WEFT_TRY(run_delete_callback(owner, old));
        forget(owner.list, old);
    }
    return MPI_SUCCESS;
}

int weft_attribute_set(weft_attributes owner, int number, void *value)
{
    weft_keyval *key;
    WEFT_TRY(weft_check_keyval(owner.kind, number, &key));
    attribute *old = find(owner.list, key);
    if (!old || old->leaving) {
        return add(owner.list, key, value);
    }
    WEFT_TRY(run_delete_callback(owner, old));
    old->value = value;
    old->form = WEFT_VALUE_POINTER;
    weft_list_remove(owner.list, &old->link);
    weft_list_append(owner.list, &old->link);
    weft_table_remove(&table, &old->entry);
    weft_table_add(&table, &old->entry);
    return MPI_SUCCESS;
}

int weft_attribute_get(weft_attributes owner, int number, void **value, int *flag)
{
    weft_keyval *key;
    WEFT_TRY(weft_check_keyval(owner.kind, number, &key));
    attribute *found = find(owner.list, key);
    *flag = found != NULL;
    if (found) {
        *value = seen_by(WEFT_VALUE_POINTER, found);
    }
    return MPI_SUCCESS;
}

int weft_attribute_delete(weft_attributes owner, int number)
{
    weft_keyval *key;
    WEFT_TRY(weft_check_keyval(owner.kind, number, &key));
    return delete_one(owner, find(owner.list, key));
}

int weft_attributes_delete(weft_attributes owner)
{
    while (owner.list->last) {
        attribute *last = attribute_at(owner.list->last);
        if (last->leaving) {
            return weft_fail(MPI_ERR_OTHER,
                             "the delete callback of the key %d is running on this object. Free "
                             "the object only outside its own callbacks.",
                             last->key->number);
        }
        WEFT_TRY(delete_one(owner, last));
    }
    return MPI_SUCCESS;
}

void weft_attributes_drop(weft_list *list)
{
    while (list->last) {
        forget(list, attribute_at(list->last));
    }
}

/* Gives `copy` its value, and says whether to keep it. */
static int copy_value(weft_attributes from, attribute *copy, int *keep)
{
    const weft_keyval *key = copy->key;
    attribute *original = find(from.list, key); /* An earlier callback may have deleted it. */
    *keep = original && key->copy;
    if (!*keep) {
        return MPI_SUCCESS;
    }
    copy->value = original->value;
    copy->form = original->form;
    if (key->copy == (void (*)(void))MPI_COMM_DUP_FN) {
        return MPI_SUCCESS;
    }
    *keep = false;
    void *const value = seen_by(key->form, original);
    void *made = value;
    const char *call = weft_callback_begin();
    const int code =
        key->calls->copy(key, weft_program_abi.handle_out(from.handle), value, &made, keep);
    weft_callback_end(call);
    if (made != value) {
        copy->value = made;
        copy->form = key->form;
    }
    return weft_callback_error(code, "copy callback of the key %d", key->number);
}

/* Deletes the copies of an object that will get no handle. Their callbacks get a temporary one. */
static void discard(weft_kind kind, void *object, weft_list *list)
{
    uint32_t temporary = 0;
    const bool has_handle = weft_handle_new(kind, object, &temporary) == MPI_SUCCESS;
    while (list->last) {
        attribute *last = attribute_at(list->last);
        if (has_handle) {
            run_delete_callback((weft_attributes){kind, (void *)(uintptr_t)temporary, list}, last);
        }
        forget(list, last);
    }
    if (has_handle) {
        weft_handle_free(temporary);
    }
}

int weft_attributes_copy(weft_attributes from, void *object, weft_list *list)
{
    /* The keys are listed first, since a callback may change the original's list. */
    int error = MPI_SUCCESS;
    for (weft_link *link = from.list->first; link && !error; link = link->next) {
        error = add(list, attribute_at(link)->key, NULL);
    }
    for (weft_link *link = list->first, *next; link; link = next) {
        next = link->next;
        int keep = false;
        if (!error) {
            error = copy_value(from, attribute_at(link), &keep);
        }
        if (error || !keep) {
            forget(list, attribute_at(link));
        }
    }
    if (error) {
        discard(from.kind, object, list);
    }
    return error;
}

/* NULL if a key is predefined, or another thread has just deleted the attribute. */
static attribute *attribute_of(void *handle, int number)
{
    const weft_keyval *key = weft_handle_object(weft_keyval_in(number), WEFT_KIND_KEYVAL);
    handle = weft_program_abi.handle_in(handle);
    void *object = key ? weft_handle_object((uintptr_t)handle, key->kind) : NULL;
    if (!object) {
        return NULL;
    }
    const bool is_type = key->kind == WEFT_KIND_DATATYPE;
    return find(is_type ? weft_type_attributes(object).list : weft_object_attributes(object).list,
                key);
}

void weft_fortran_claim_attribute(void *handle, int key, weft_value_form form)
{
    weft_lock();
    attribute *claimed = attribute_of(handle, key);
    if (claimed) {
        claimed->form = form;
    }
    weft_unlock_and_return();
}

MPI_Aint weft_fortran_attribute(void *handle, int key, void *seen)
{
    weft_lock();
    const attribute *found = attribute_of(handle, key);
    const MPI_Aint value = (MPI_Aint)(found ? found->value : seen);
    weft_unlock_and_return();
    return value;
}
