#include "dtcheck/rules/partners.h"

const struct endpoint *feeder_of(const struct checker *checker, const struct endpoint *input)
{
	return endpoint_marks_of(checker, input)->named_by_output;
}

const struct endpoint *waiting_input(const struct checker *checker, const struct endpoint *output)
{
	const struct endpoint *input = endpoint_marks_of(checker, output)->named_by_input;

	return input && !feeder_of(checker, input) ? input : NULL;
}

void explain_lost_link(struct checker *checker, const struct endpoint *output,
		       const struct endpoint *input)
{
	explain_endpoint(checker, output);
	explain_endpoint(checker, input);
	relate(checker, output->owner->id);
	relate(checker, input ? input->owner->id : NULL);
	trace_is_lost(checker, output->owner, input ? input->owner : NULL);
}
