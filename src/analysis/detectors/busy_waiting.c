/* CPU time that goes on waiting, where no lock can be named. */
#include "../detection.h"

void detect_busy_waiting(struct detection *detection)
{
}
