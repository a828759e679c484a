// Package arrival says when the bytes of a connection arrived, as opposed to when they were read.
package arrival

import (
	"net"
	"time"
)

// A Conn is a connection that notes when its latest bytes arrived. One goroutine may read it.
type Conn struct {
	net.Conn
	read    reader
	arrived time.Time
}

// A reader reads, and returns when by the wall clock the last of the bytes came, or the zero time if it cannot tell.
type reader func(p []byte) (n int, stamp time.Time, err error)

// Watch uses the kernel's timestamps where there are any, so that reading late adds nothing,
// unless so late that the next bytes have come too and lend these their time. Elsewhere the time of the read stands in.
func Watch(conn net.Conn) *Conn {
	read := kernelReader(conn)
	if read == nil {
		read = func(p []byte) (int, time.Time, error) {
			n, err := conn.Read(p)
			return n, time.Time{}, err
		}
	}
	return &Conn{Conn: conn, read: read, arrived: time.Now()}
}

func (c *Conn) Read(p []byte) (int, error) {
	n, stamp, err := c.read(p)
	if n == 0 {
		return n, err
	}
	// The wall clock can be set. Whatever that does to one stamp, the bytes came after those before them and before now.
	at := time.Now()
	if !stamp.IsZero() {
		at = at.Add(min(stamp.Sub(at), 0))
	}
	if at.After(c.arrived) {
		c.arrived = at
	}
	return n, err
}

// Arrived is when the last byte of the latest read arrived. It is monotonic, and never decreases.
func (c *Conn) Arrived() time.Time { return c.arrived }
