/* Rank 0 sends to rank 1 in every way that can confuse the matching. Each message has a size of
 * its own, so an arrow is right if both its ends have the same size. */
#include <mpi.h>

static char buffers[8][256];
static int rank;

static void send(int bytes, int tag, MPI_Comm comm)
{
    int own;
    MPI_Comm_rank(comm, &own);
    MPI_Send(buffers[0], bytes, MPI_BYTE, 1 - own, tag, comm);
}

static void receive(int source, int tag, MPI_Comm comm)
{
    MPI_Recv(buffers[0], 256, MPI_BYTE, source, tag, comm, MPI_STATUS_IGNORE);
}

static void post(int source, int tag, MPI_Request *requests, int index)
{
    MPI_Irecv(buffers[index + 1], 256, MPI_BYTE, source, tag, MPI_COMM_WORLD, requests + index);
}

static void sender(MPI_Comm copy, MPI_Comm reversed)
{
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Request requests[4];
    MPI_Isend(buffers[0], 1, MPI_BYTE, 1, 1, world, requests);
    MPI_Isend(buffers[0], 2, MPI_BYTE, 1, 2, world, requests + 1);
    MPI_Isend(buffers[0], 3, MPI_BYTE, 1, 1, copy, requests + 2);
    MPI_Isend(buffers[0], 4, MPI_BYTE, 0, 1, reversed, requests + 3);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    for (int bytes = 5; bytes <= 12; bytes++)
        send(bytes, 1, world);
    MPI_Send_init(buffers[0], 13, MPI_BYTE, 1, 1, world, requests);
    MPI_Start(requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    MPI_Request_free(requests);
    send(100, 1, world);
    send(14, 1, world);
    MPI_Pcontrol(0);
    send(101, 1, world);
    MPI_Pcontrol(1);
    send(15, 1, world);
}

static void receiver(MPI_Comm copy, MPI_Comm reversed)
{
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Request requests[4];
    MPI_Message messages[2];
    /* Other communicators and tags overtake. */
    receive(MPI_ANY_SOURCE, 1, reversed);
    receive(0, MPI_ANY_TAG, copy);
    receive(0, 2, world);
    receive(0, 1, world);
    /* Receives complete in the reverse of the order of posting. */
    post(MPI_ANY_SOURCE, MPI_ANY_TAG, requests, 0);
    post(0, 1, requests, 1);
    post(MPI_ANY_SOURCE, 1, requests, 2);
    receive(0, 1, world);
    for (int i = 2; i >= 0; i--)
        MPI_Wait(requests + i, MPI_STATUS_IGNORE);
    /* One that is cancelled takes no message, and one that waits holds back no other tag. */
    post(1, MPI_ANY_TAG, requests, 0);
    post(MPI_ANY_SOURCE, 7, requests, 1);
    MPI_Cancel(requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    /* A matched probe takes its message at once. */
    MPI_Mprobe(0, 1, world, messages, MPI_STATUS_IGNORE);
    MPI_Mprobe(MPI_ANY_SOURCE, 1, world, messages + 1, MPI_STATUS_IGNORE);
    receive(0, 1, world);
    MPI_Imrecv(buffers[3], 256, MPI_BYTE, messages + 1, requests + 2);
    MPI_Mrecv(buffers[0], 256, MPI_BYTE, messages, MPI_STATUS_IGNORE);
    for (int done = 0; !done;)
        MPI_Test(requests + 2, &done, MPI_STATUS_IGNORE);
    MPI_Recv_init(buffers[0], 256, MPI_BYTE, 0, 1, world, requests);
    for (int i = 0; i < 2; i++) {
        MPI_Start(requests);
        MPI_Wait(requests, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(requests);
    /* One end of 100 and of 101 lies in a pause. */
    MPI_Pcontrol(0);
    post(MPI_ANY_SOURCE, 1, requests, 0);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    MPI_Pcontrol(1);
    for (int i = 0; i < 3; i++)
        receive(0, 1, world);
    MPI_Cancel(requests + 1);
    MPI_Wait(requests + 1, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    MPI_Comm copy, reversed, of_group;
    MPI_Group group;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank ? MPI_UNDEFINED : 0, 0, &copy);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    (rank ? receiver : sender)(copy, reversed);

    MPI_Comm_group(MPI_COMM_WORLD, &group);
    MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &of_group);
    if (rank)
        receive(0, 1, of_group);
    else
        send(102, 1, of_group);
    MPI_Sendrecv(buffers[0], 16 + rank, MPI_BYTE, 1 - rank, 3, buffers[1], 256, MPI_BYTE, 1 - rank,
                 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
