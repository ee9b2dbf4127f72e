/* `attune-sim eval`: what the usage objects in some files say of the pods in them, without a cluster. */
#pragma once

/* argv[0] is "eval". Gives the exit code. */
int eval_main(int argc, char **argv);
