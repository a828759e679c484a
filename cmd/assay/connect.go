package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/home"
	"github.com/assaybench/assay/internal/textfile"
	"github.com/assaybench/assay/records/ledger"
)

func serverFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("server", "", "the server's `URL` (default: the one that was joined)")
}

// connect returns a client of the named server, or else of the joined one, which remembers that server's log.
func connect(url string) (*client.Client, error) {
	h, homeless := home.Default()
	if url == "" {
		if homeless != nil {
			return nil, homeless
		}
		settings, err := h.Settings()
		if err != nil || settings.Server == "" {
			return nil, cmp.Or(err, errors.New("no server has been joined; run `assay join URL --invite TOKEN`, or add --server URL"))
		}
		url = settings.Server
	}
	c, err := client.New(url)
	if err == nil {
		c.Remember(h.Dir, func(message string) { hint("%s", message) })
	}
	return c, err
}

// A trustedKey is the flag that gives a log's public key, or a file with it.
type trustedKey struct{ given *string }

func trustedKeyFlag(cmd *cobra.Command) trustedKey {
	return trustedKey{cmd.Flags().String("log-key", "", "the log's public `KEY`, or a file with it, from a source that you trust (default: as pinned)")}
}

// read returns the key, or "" if none was given.
func (k trustedKey) read() (string, error) {
	text := strings.TrimSpace(*k.given)
	if _, err := ledger.KeyOrigin(text); err == nil || text == "" {
		return text, nil
	}
	data, err := textfile.Read(*k.given, 1<<20)
	if err == nil {
		_, err = ledger.KeyOrigin(string(data))
	}
	if err != nil {
		// Not quoted, since it may be the private key.
		return "", errors.New("--log-key is neither a log's public key nor a file with one; it looks like NAME+HASH+BASE64, and the server's operator has it")
	}
	return strings.TrimSpace(string(data)), nil
}

// connect is the other connect, after pinning the key if one was given.
func (k trustedKey) connect(ctx context.Context, url string) (*client.Client, error) {
	key, err := k.read()
	if err != nil {
		return nil, err
	}
	c, err := connect(url)
	if err == nil && key != "" {
		_, err = c.Pin(ctx, client.Accept{Key: key})
		err = failed(err)
	}
	return c, err
}

// locate connects to the server of a page's address, or for an id to the named one, and returns the id.
func (k trustedKey) locate(ctx context.Context, server, arg string) (c *client.Client, id string, err error) {
	own, id := api.SplitAddress(arg)
	c, err = k.connect(ctx, cmp.Or(own, server))
	return c, id, err
}
