/* A renderer fills its one image row by row, so resident memory rises until the image is done.
 *
 * batch: later
 * cause: none
 */
#include "plumbing.h"

#define WIDTH 3200
#define HEIGHT 2400
#define DEPTH 400

static uint32_t shade(double real, double imaginary)
{
	double x = 0, y = 0;
	uint32_t steps = 0;
	for (; steps < DEPTH && x * x + y * y < 4; steps++) {
		double next = x * x - y * y + real;
		y = 2 * x * y + imaginary;
		x = next;
	}
	return steps * 0x010305;
}

int main(int argc, char **argv)
{
	start(argc, argv);
	uint32_t *image = malloc(sizeof *image * WIDTH * HEIGHT);
	require(image != NULL);
	for (int row = 0; row < HEIGHT; row++)
		for (int column = 0; column < WIDTH; column++)
			image[row * WIDTH + column] =
			        shade(-2.4 + 3.6 * column / WIDTH, -1.35 + 2.7 * row / HEIGHT);
	/* The contrast depends on the whole image, so no row can be written earlier. */
	uint64_t sum = 0;
	for (int i = 0; i < WIDTH * HEIGHT; i++)
		sum += image[i];
	uint32_t mean = (uint32_t)(sum / WIDTH / HEIGHT);
	for (int i = 0; i < WIDTH * HEIGHT; i++)
		image[i] = image[i] > mean ? image[i] - mean / 2 : image[i] / 2;
	use(image);
	report();
	free(image);
}
