package script

import (
	"encoding/json"
	"net/url"
	"strings"
)

// parseURL is the script's URL constructor. It returns the parts as JSON, or "null" for what is no URL.
func parseURL(text, base string) string {
	u, err := url.Parse(strings.TrimSpace(base))
	if err == nil {
		u, err = u.Parse(strings.TrimSpace(text))
	}
	if err != nil || u.Scheme == "" {
		return "null"
	}
	port, path := u.Port(), u.Opaque+u.EscapedPath()
	host := strings.ToLower(strings.TrimSuffix(u.Host, ":"+port))
	if port == map[string]string{"http": "80", "https": "443"}[u.Scheme] {
		port = ""
	}
	if host != "" && path == "" {
		path = "/"
	}
	password, _ := u.User.Password()
	parts, _ := json.Marshal(map[string]string{ // plain data always marshals
		"protocol": u.Scheme + ":", "username": u.User.Username(), "password": password, "hostname": host, "port": port,
		"pathname": path, "search": strings.ReplaceAll(u.RawQuery, " ", "%20"), "hash": u.EscapedFragment(),
	})
	return string(parts)
}
