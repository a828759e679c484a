package arrival

import (
	"io"
	"net"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// kernelReader reads with SO_TIMESTAMPNS, which on TCP gives the time of the last segment that a read took in.
func kernelReader(conn net.Conn) reader {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return nil
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return nil
	}
	if raw.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1) }) != nil || err != nil {
		return nil
	}
	s := &socket{raw: raw}
	s.try = s.receive
	return s.read
}

// A socket holds all that a read needs, so that a token costs no allocation.
type socket struct {
	raw     syscall.RawConn
	try     func(fd uintptr) (done bool)
	message unix.Msghdr
	into    unix.Iovec
	control stampMessage
	n       uintptr
	errno   syscall.Errno
}

// A stampMessage is the only control message that was asked for.
type stampMessage struct {
	unix.Cmsghdr
	stamp unix.Timespec
}

func (s *socket) read(p []byte) (n int, stamp time.Time, err error) {
	if len(p) == 0 {
		return 0, stamp, nil
	}
	s.into.Base = &p[0]
	s.into.SetLen(len(p))
	switch err := s.raw.Read(s.try); {
	case err != nil:
		return 0, stamp, err
	case s.errno != 0:
		return 0, stamp, s.errno
	case s.n == 0:
		return 0, stamp, io.EOF
	case s.message.Controllen > 0:
		stamp = time.Unix(s.control.stamp.Unix())
	}
	return int(s.n), stamp, nil
}

// receive cannot block, so the scheduler need not hear of its call.
func (s *socket) receive(fd uintptr) (done bool) {
	s.message = unix.Msghdr{Iov: &s.into, Iovlen: 1, Control: (*byte)(unsafe.Pointer(&s.control))}
	s.message.SetControllen(int(unsafe.Sizeof(s.control)))
	for s.errno = unix.EINTR; s.errno == unix.EINTR; {
		s.n, _, s.errno = unix.RawSyscall(unix.SYS_RECVMSG, fd, uintptr(unsafe.Pointer(&s.message)), unix.MSG_DONTWAIT)
	}
	return s.errno != unix.EAGAIN
}
