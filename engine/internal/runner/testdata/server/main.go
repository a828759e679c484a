// Command server is what the tests put in an image. Like many engines as a container's
// first process, it takes no notice of SIGTERM.
package main

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	if len(os.Args) < 2 {
		return
	}
	signal.Ignore(syscall.SIGTERM)
	http.HandleFunc("/env", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, os.Environ()) })
	http.HandleFunc("/read/", func(w http.ResponseWriter, r *http.Request) {
		data, err := os.ReadFile(r.URL.Path[len("/read"):])
		fmt.Fprint(w, string(data), " ", err)
	})
	http.HandleFunc("/write/", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, os.WriteFile(r.URL.Path[len("/write"):], []byte("changed"), 0o644))
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], nil))
}
