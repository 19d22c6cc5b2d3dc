/* A rate limit for work whose cost is known only afterwards, so the bucket can go into debt. */
#pragma once

#include "threadtop/base/clock.h"

struct token_bucket {
    double rate;     /* tokens added per second */
    double capacity; /* the most that it holds */
    double max_debt; /* spending past this is not counted; may be INFINITY */
    double tokens;   /* at `updated_at`; negative in debt */
    nanos updated_at;
};

/* The tokens available at `now`; negative in debt. */
double token_bucket_level(const struct token_bucket *bucket, nanos now);
void token_bucket_spend(struct token_bucket *bucket, nanos now, double tokens);
