/* Parsers for the values of options, each named after what it stores. */
#ifndef CLI_VALUES_H
#define CLI_VALUES_H

#include "cli/command.h"
#include "common/vector.h"

option_parser store_true;	  /* bool */
option_parser store_string;	  /* const char * */
option_parser append_string;	  /* struct string_list */
option_parser store_size;	  /* uint64_t, above 0 */
option_parser store_milliseconds; /* uint64_t, above 0 */
option_parser store_cpus;	  /* struct cpu_mask */

#endif
