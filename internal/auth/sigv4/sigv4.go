// Package sigv4 signs requests as AWS, and the stores that copy it, want them.
package sigv4

import (
	"cmp"
	"crypto/sha256"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/aws/smithy-go/aws-http-auth/credentials"
	aws "github.com/aws/smithy-go/aws-http-auth/sigv4"
	v4 "github.com/aws/smithy-go/aws-http-auth/v4"

	"github.com/errand/errand/internal/auth/keys"
)

// Scope is what a signature is good for.
type Scope struct{ Region, Service string }

var regionName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+$`) })

// ScopeOf returns what one of AWS's own host names says. For any other it is empty.
func ScopeOf(host string) (s Scope) {
	host = strings.TrimSuffix(strings.ToLower(host), ".cn")
	for _, domain := range []string{".amazonaws.com", ".api.aws", ".on.aws"} {
		name, ours := strings.CutSuffix(host, domain)
		if !ours {
			continue
		}
		labels := slices.DeleteFunc(strings.Split(name, "."), func(l string) bool { return l == "dualstack" })
		// The region stands after the service or, for OpenSearch, before it. A global service has none.
		for range 2 {
			if len(labels) == 0 {
				break
			}
			last := labels[len(labels)-1]
			if labels = labels[:len(labels)-1]; regionName().MatchString(last) {
				s.Region = cmp.Or(s.Region, last)
			} else if s.Service == "" {
				s.Service = strings.TrimSuffix(last, "-fips")
			}
		}
		renamed := map[string]string{"email": "ses", "bedrock-runtime": "bedrock", "lambda-url": "lambda"}
		return Scope{cmp.Or(s.Region, "us-east-1"), cmp.Or(renamed[s.Service], s.Service)}
	}
	return s
}

// Sign adds the signature to a request, whose body it reads once through GetBody.
func Sign(req *http.Request, key keys.Key, scope Scope) error {
	payload, err := hash(req)
	if err != nil {
		return err
	}
	isS3 := slices.Contains([]string{"s3", "s3express", "s3-outposts", "s3-object-lambda"}, scope.Service)
	// The server signs its own spelling of the address, so the wire gets one that has no other reading.
	u := *req.URL
	u.RawQuery = strings.NewReplacer("+", "%20", ";", "%3B").Replace(u.RawQuery)
	u.RawPath = escapeSegments(strings.Split(u.EscapedPath(), "/"), func(segment string) string {
		plain, _ := url.PathUnescape(segment) // EscapedPath is well formed
		return plain
	})
	req.URL = &u
	signed := req.Clone(req.Context())
	if isS3 { // to S3, a slash in an object's key is a slash, however it is sent
		segments := strings.Split(u.Path, "/")
		signed.URL.RawPath = escapeSegments(segments, func(segment string) string { return segment })
		if !slices.Contains(segments, "..") && !slices.Contains(segments, ".") { // a proxy could resolve those
			u.RawPath = signed.URL.RawPath
		}
	}
	for _, values := range signed.Header { // the library only trims them
		for i, value := range values {
			values[i] = strings.Join(strings.FieldsFunc(value, func(r rune) bool { return r == ' ' || r == '\t' }), " ")
		}
	}
	err = aws.New(func(o *v4.SignerOptions) {
		o.HeaderRules, o.AddPayloadHashHeader, o.DisableDoublePathEscape = headerRules{}, true, isS3
	}).SignRequest(&aws.SignRequestInput{
		Request: signed, PayloadHash: payload, Service: scope.Service, Region: scope.Region,
		Credentials: credentials.Credentials{
			AccessKeyID: key.Get(keys.AccessKeyID), SecretAccessKey: key.Get(keys.SecretAccessKey),
			SessionToken: key.Get(keys.SessionToken),
		},
	})
	for _, name := range []string{"Authorization", "X-Amz-Date", "X-Amz-Content-Sha256", "X-Amz-Security-Token"} {
		if value := signed.Header.Get(name); value != "" {
			req.Header.Set(name, value)
		}
	}
	return err
}

func hash(req *http.Request) ([]byte, error) {
	sum := sha256.New()
	if req.GetBody != nil {
		body, err := req.GetBody()
		if err != nil {
			return nil, err
		}
		defer body.Close()
		if _, err := io.Copy(sum, body); err != nil {
			return nil, err
		}
	}
	return sum.Sum(nil), nil
}

// escapeSegments joins a path in which all but the unreserved characters are escaped.
func escapeSegments(segments []string, plain func(string) string) string {
	escaped := make([]string, len(segments))
	for i, segment := range segments {
		escaped[i] = strings.ReplaceAll(url.QueryEscape(plain(segment)), "+", "%20")
	}
	return strings.Join(escaped, "/")
}

type headerRules struct{}

func (headerRules) IsSigned(name string) bool {
	return name == "host" || name == "content-type" || name == "content-md5" || strings.HasPrefix(name, "x-amz-")
}
