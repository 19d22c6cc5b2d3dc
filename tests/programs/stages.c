/* Usage: stages N busy|sleep. A pipeline of five unnamed threads with bounded queues between them.
 * Stage N, from 0, takes 5 ms for each item; if stage 0 sleeps, the pipeline is underfed. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { STAGES = 5, CAPACITY = 4, MICROS = 5000 };

struct queue {
    pthread_mutex_t lock;
    pthread_cond_t not_empty, not_full;
    int count;
};

static struct queue *queues;
static int slow, sleeps;
static pthread_barrier_t started;

__attribute__((noinline)) static void put(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    while (queue->count == CAPACITY)
        pthread_cond_wait(&queue->not_full, &queue->lock);
    queue->count++;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->not_empty);
}

__attribute__((noinline)) static void take(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    while (!queue->count)
        pthread_cond_wait(&queue->not_empty, &queue->lock);
    queue->count--;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->not_full);
}

static void compute(void)
{
    static volatile unsigned sum;
    clock_t end = clock() + MICROS;
    while (clock() < end)
        for (unsigned i = 0; i < 100000; i++)
            sum = sum + i;
}

static void *run_stage(void *queue)
{
    long stage = (struct queue *)queue - queues;
    pthread_barrier_wait(&started);
    for (;;) {
        if (stage > 0)
            take(&queues[stage - 1]);
        if (stage == slow && sleeps)
            usleep(MICROS);
        else if (stage == slow)
            compute();
        if (stage < STAGES - 1)
            put(&queues[stage]);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    slow = (int)strtol(argv[1], NULL, 10);
    sleeps = strcmp(argv[2], "sleep") == 0;
    queues = calloc(STAGES, sizeof *queues);
    pthread_barrier_init(&started, NULL, STAGES + 1);
    pthread_t thread;
    for (int stage = 0; stage < STAGES; stage++)
        pthread_create(&thread, NULL, run_stage, &queues[stage]);
    pthread_barrier_wait(&started);
    puts("ready");
    fflush(stdout);
    pthread_join(thread, NULL);
}
