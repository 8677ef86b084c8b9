package doctor

import "syscall"

// networkFileSystem names the file system of a folder if that is a remote one, and is else "".
func networkFileSystem(dir string) string {
	const local = 0x1000 // MNT_LOCAL
	var info syscall.Statfs_t
	if syscall.Statfs(dir, &info) != nil || info.Flags&local != 0 {
		return ""
	}
	return "a mounted share"
}
