package doctor

import "syscall"

// networkFileSystem names the file system of a folder if that is a remote one, and is else "".
func networkFileSystem(dir string) string {
	var info syscall.Statfs_t
	if syscall.Statfs(dir, &info) != nil {
		return ""
	}
	return networkMagic(uint32(info.Type)) // its width differs by processor
}

// networkMagic knows the numbers in statfs(2).
func networkMagic(magic uint32) string {
	return map[uint32]string{
		0x6969: "NFS", 0x517b: "SMB", 0xfe534d42: "SMB", 0xff534d42: "CIFS", 0x01021997: "9P", 0x00c36400: "Ceph",
		0x5346414f: "AFS", 0x6b414653: "AFS", 0x0bd00bd0: "Lustre", 0x47504653: "GPFS", 0x01161970: "GFS2",
		0x7461636f: "OCFS2", 0x786f4256: "a VirtualBox share",
	}[magic]
}
