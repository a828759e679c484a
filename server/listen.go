package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"
)

// listeners are a server's bound addresses. Unless the metrics have one of their own, theirs is nil.
type listeners struct{ site, metrics net.Listener }

func (c Config) listen(ctx context.Context) (at listeners, err error) {
	if at.site, err = listen(ctx, "--listen", c.Listen); err != nil || c.MetricsListen == "" {
		return at, err
	}
	if at.metrics, err = listen(ctx, "--metrics-listen", c.MetricsListen); err != nil {
		at.close()
	}
	return at, err
}

func (at listeners) close() {
	at.site.Close()
	if at.metrics != nil {
		at.metrics.Close()
	}
}

func listen(ctx context.Context, flag, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err == nil {
		return listener, nil
	}
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("cannot listen on %s: %w; choose another port with %s", address, syscall.EADDRINUSE, flag)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	return nil, fmt.Errorf("cannot listen on %q: %w; give %s a host and port of this machine, such as %s", address, err, flag, DefaultListen)
}

func reachable(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return address.String()
}
