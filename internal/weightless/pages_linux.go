package weightless

import "syscall"

// zeroPages maps its memory, because the Go heap would write zeros over any that it has used before. It returns nil if the system refuses.
func zeroPages(size int) []byte {
	pages, _ := syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON|syscall.MAP_NORESERVE)
	return pages
}

// releasePages leaves zeros. If it fails, the pages only stay in memory.
func releasePages(pages []byte) { _ = syscall.Madvise(pages, syscall.MADV_DONTNEED) }
