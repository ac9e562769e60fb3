/* Something to wrap. */
long callee(long value)
{
	return value + 1;
}
