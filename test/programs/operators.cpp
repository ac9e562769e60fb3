/* Every form of new and delete, once each, in a stage of its own. */
#include <new>
#include <wallprof.h>

int main()
{
	const std::align_val_t wide{64};
	void *volatile p;
	WALLPROF_STAGE("operators");
	::operator delete(p = ::operator new(100));
	::operator delete[](p = ::operator new[](100));
	::operator delete(p = ::operator new(100), 100);
	::operator delete[](p = ::operator new[](100), 100);
	::operator delete(p = ::operator new(100, std::nothrow), std::nothrow);
	::operator delete[](p = ::operator new[](100, std::nothrow), std::nothrow);
	::operator delete(p = ::operator new(100, wide), wide);
	::operator delete[](p = ::operator new[](100, wide), wide);
	::operator delete(p = ::operator new(100, wide), 100, wide);
	::operator delete[](p = ::operator new[](100, wide), 100, wide);
	::operator delete(p = ::operator new(100, wide, std::nothrow), wide, std::nothrow);
	::operator delete[](p = ::operator new[](100, wide, std::nothrow), wide, std::nothrow);
}
