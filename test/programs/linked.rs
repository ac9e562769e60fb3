// A Rust program whose global allocator is the prefixed jemalloc. It prints jemalloc's count of its requests.
use std::alloc::{GlobalAlloc, Layout};
use std::hint::black_box;
use std::ptr::null_mut;

extern "C" {
    fn own_mallocx(size: usize, flags: i32) -> *mut u8;
    fn own_sdallocx(block: *mut u8, size: usize, flags: i32);
    fn own_mallctl(name: *const u8, answer: *mut u64, size: *mut usize, question: *mut u64, question_size: usize) -> i32;
}

struct Jemalloc;

unsafe impl GlobalAlloc for Jemalloc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        black_box(own_mallocx(layout.size(), layout.align().trailing_zeros() as i32))
    }
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        own_sdallocx(block, layout.size(), layout.align().trailing_zeros() as i32)
    }
}

#[global_allocator]
static ALLOCATOR: Jemalloc = Jemalloc;

#[inline(never)]
fn make_rows() {
    for _ in 0..200_000 {
        black_box(Vec::<u8>::with_capacity(black_box(200)));
    }
}

fn main() {
    make_rows();
    let (mut count, mut size) = (1, 8);
    unsafe {
        own_mallctl(b"thread.tcache.flush\0".as_ptr(), null_mut(), null_mut(), null_mut(), 0);
        own_mallctl(b"epoch\0".as_ptr(), null_mut(), null_mut(), &mut count, 8);
        own_mallctl(b"stats.arenas.4096.small.nrequests\0".as_ptr(), &mut count, &mut size, null_mut(), 0);
    }
    println!("{count}");
}
