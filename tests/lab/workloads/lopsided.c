/* A branch that goes one way 100 times and the other 900, for a compiler to learn from. */
static volatile int total;

__attribute__((noinline)) void rare(void);
__attribute__((noinline)) void common(void);

void rare(void)
{
	total--;
}

void common(void)
{
	total++;
}

int main(void)
{
	for (int i = 0; i < 1000; i++) {
		if (i % 10)
			common();
		else
			rare();
	}
	return 0;
}
