/* Answering the steps that wait on the collector's socket when no collector will come. Their tasks
 * then start at once, without a profile, instead of at the plugin's deadline. */
#pragma once

/* `reason` reaches each step's user. With NULL, the plugin refers them to dcprof's log. */
void refuse_waiting_steps(int listener, const char *reason);
