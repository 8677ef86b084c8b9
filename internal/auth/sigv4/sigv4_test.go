package sigv4

import "testing"

func TestScopeOf(t *testing.T) {
	for host, want := range map[string]Scope{
		"a1b2.execute-api.eu-west-1.amazonaws.com":      {"eu-west-1", "execute-api"},
		"my.bucket.s3.us-gov-west-1.amazonaws.com":      {"us-gov-west-1", "s3"},
		"s3.dualstack.cn-north-1.amazonaws.com.cn":      {"cn-north-1", "s3"},
		"bucket.s3.amazonaws.com":                       {"us-east-1", "s3"},
		"iam.amazonaws.com":                             {"us-east-1", "iam"},
		"search-logs-abc.eu-central-1.es.amazonaws.com": {"eu-central-1", "es"},
		"bedrock-runtime.us-west-2.amazonaws.com":       {"us-west-2", "bedrock"},
		"abc.lambda-url.ap-southeast-2.on.aws":          {"ap-southeast-2", "lambda"},
		"s3.eu-west-1.amazonaws.com.example":            {},
	} {
		if got := ScopeOf(host); got != want {
			t.Errorf("%s: got %v, want %v", host, got, want)
		}
	}
}
