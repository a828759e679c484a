package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/assaybench/assay/server"
)

const maxRateLimit = 1_000_000

func databaseFlags(cmd *cobra.Command) *server.Config {
	config := &server.Config{Progress: os.Stderr}
	cmd.Flags().StringVar(&config.DataDir, "data", "", "`DIR` of the embedded Postgres and the log's key (default ASSAY_HOME/server)")
	cmd.Flags().StringVar(&config.DatabaseURL, "database", "", "`URL` of a Postgres to use instead")
	return config
}

func logKeyFlag(cmd *cobra.Command, config *server.Config) {
	cmd.Flags().StringVar(&config.LogKeyFile, "log-key", "", "`FILE` of the log's private key (default ASSAY_LOG_KEY, or one made in the data folder)")
	config.LogKeyFile = os.Getenv("ASSAY_LOG_KEY")
}

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "serve", Short: "Run the server, with embedded Postgres unless given a database", Args: arguments(0, 0)}
	config := databaseFlags(cmd)
	logKeyFlag(cmd, config)
	cmd.Flags().StringVar(&config.NamesFile, "names", os.Getenv("ASSAY_NAMES"), "`FILE` that groups spellings of hardware, engines and models (default ASSAY_NAMES)")
	cmd.Flags().StringVar(&config.Listen, "listen", server.DefaultListen, "`ADDR` to serve on, as host:port")
	cmd.Flags().StringVar(&config.MetricsListen, "metrics-listen", "", "`ADDR` that alone serves /metrics, as host:port (default: on the site, for anyone)")
	cmd.Flags().StringVar(&config.TLSCertFile, "tls-cert", "", "`FILE` of a certificate chain in PEM, to serve HTTPS; a renewed one needs no restart")
	cmd.Flags().StringVar(&config.TLSKeyFile, "tls-key", "", "`FILE` of that certificate's private key")
	cmd.Flags().IntVar(&config.RateLimit, "rate-limit", 100, "`N` requests a second from each client that is not on loopback; 0 is no limit")
	cmd.Flags().StringVar(&config.TrustedProxies, "trusted-proxies", "", "`LIST` of the addresses or ranges whose X-Forwarded-For is believed")
	cmd.Flags().StringVar(&config.SiteName, "site-name", "", "`NAME` of the site, on every page")
	cmd.Flags().StringVar(&config.Contact, "contact", "", "the operator's email or web `ADDRESS`, on every page")
	cmd.Flags().StringVar(&config.DataLicence, "data-licence", "", "`LICENCE` of the published data, as an SPDX identifier or a web address")
	logFormat := cmd.Flags().String("log-format", "text", "`FORMAT` of the log on stderr: text or json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if config.RateLimit < 0 || config.RateLimit > maxRateLimit {
			return fmt.Errorf("--rate-limit is %d; give 1 to %d requests a second, or 0 for no limit", config.RateLimit, maxRateLimit)
		}
		switch *logFormat {
		case "text":
			config.Logger = slog.New(slog.NewTextHandler(os.Stderr, nil))
		case "json":
			config.Logger = slog.New(slog.NewJSONHandler(os.Stderr, nil))
			config.Progress = slog.NewLogLogger(config.Logger.Handler(), slog.LevelInfo).Writer()
		default:
			return fmt.Errorf("--log-format is %q; give text or json", *logFormat)
		}
		s, err := server.Start(cmd.Context(), *config)
		if err != nil {
			return err
		}
		say("Serving on %s", s.URL())
		return keepServing(cmd.Context(), s)
	}
	return cmd
}

// keepServing returns at Ctrl-C, which is how a server is meant to end.
func keepServing(ctx context.Context, s *server.Server) error {
	if err := s.Wait(ctx); err != nil {
		s.Close()
		return failed(err)
	}
	return failed(s.Close())
}
