/* Numbers point-to-point messages so that a reader can join each send in the timeline to its
 * receive, with nothing added to the messages.
 *
 * A channel is a communicator, a sender, a receiver and a tag. MPI gives a channel's nth send to
 * the nth receive, in order of posting, of those that take a message from that channel. So both
 * ends count, also outside the timeline's window and in pauses. An end whose number is not certain
 * is left out.
 *
 * Call these only while the timeline is on, after gpm_call_end of a call that succeeded. Any thread
 * may; they take a lock. A `key` stands for a receive from its posting to its completion. */
#ifndef GPM_MPI_ACCOUNTING_MESSAGE_MATCHING_H
#define GPM_MPI_ACCOUNTING_MESSAGE_MATCHING_H

#include "mpi/accounting/call.h"
#include "mpi/library/language_bindings.h"

/* A call's own arguments. For a receive, the first two may be wildcards. */
struct gpm_envelope {
    int rank, tag;
    MPI_Comm comm;
};

/* The key of a receive whose completion will tell nothing. */
#define GPM_NO_KEY UINT64_C(0)

/* The key of a message that MPI_Mprobe has matched. A request's key is its serial. */
GPM_HOT uint64_t gpm_message_key(MPI_Message message)
{
    return UINT64_C(1) << 63 | (uintptr_t)message;
}

/* After a call that is collective over `parent`, also where it gave MPI_COMM_NULL. Communicators
 * that are made otherwise have no name that their ranks share, and their messages are left out. */
void gpm_match_new_comm(MPI_Comm parent, MPI_Comm comm);
void gpm_match_free_comm(MPI_Comm comm);

void gpm_match_send(const struct gpm_call *call, struct gpm_envelope to, int64_t bytes);
void gpm_match_blocking_receive(const struct gpm_call *call, struct gpm_envelope from,
                                struct gpm_handle_array status);

void gpm_match_post_receive(const struct gpm_call *call, struct gpm_envelope from, uint64_t key);
void gpm_match_change_key(uint64_t key, uint64_t new_key);
/* Does nothing if no receive has that key. */
void gpm_match_complete_receive(const struct gpm_call *call, uint64_t key,
                                struct gpm_handle_array statuses, int index);

void gpm_match_define_persistent(const struct gpm_call *call, struct gpm_envelope envelope,
                                 bool is_send, uint64_t key);
void gpm_match_start_persistent(const struct gpm_call *call, uint64_t key, int64_t bytes);
void gpm_match_free_persistent(uint64_t key);

/* After a send or receive that failed, which may or may not have taken its turn: numbers no more
 * messages. */
void gpm_match_stop(void);
/* After a send that was cancelled: also withdraws the numbers that this rank's sends have got. */
void gpm_match_withdraw_sends(const struct gpm_call *call);

#endif
