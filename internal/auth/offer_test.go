package auth

import (
	"fmt"
	"strings"
	"testing"
)

func TestRealRepliesAndKeyFilesAreOffers(t *testing.T) {
	const token = `"access_token":"a",`
	for members, kind := range map[string]string{
		token + `"token_type":"Bearer","ext_expires_in":1,"expires_on":"2","client_info":"x","resource":"r"`:   "",
		token + `"instance_url":"https://a.example.com","id":"i","issued_at":"1","signature":"s"`:              "",
		token + `"expires_in":1,"refresh_expires_in":1,"not-before-policy":0,"session_state":"s"`:              "",
		token + `"refresh_token":"r","x_refresh_token_expires_in":1,"refresh_token_expires_in":1`:              "",
		token + `"expires_at":1,"athlete":{"id":1},"access_token_expires_at":1,"token":"t"`:                    "",
		token + `"scope":"read","associated_user":{},"id_token":"i"`:                                           "",
		token + `"user_id":1,"permissions":[]`:                                                                 "",
		token + `"username":"ada"`:                                                                             "",
		`"ok":true,"app_id":"A1","authed_user":{"access_token":"a"},"team":{}`:                                 "",
		`"type":"authorized_user","client_secret":"s","refresh_token":"r","quota_project_id":"p","account":""`: "",
		`"token":"t","refresh_token":"r","token_uri":"https://a.example.com","scopes":[],"expiry":"x"`:         "",
		`"type":"service_account","project_id":"p","private_key_id":"i","private_key":"k","client_email":"e",
		"client_id":"1","auth_uri":"u","token_uri":"u","universe_domain":"d"`: "jwt_bearer",
		`"Version":1,"AccessKeyId":"i","SecretAccessKey":"s","SessionToken":"t","Expiration":"x"`: "aws_sigv4",
		`"Credentials":{"AccessKeyId":"i","SecretAccessKey":"s"},"AssumedRoleUser":{},"SourceIdentity":"ada",
		"ResponseMetadata":{}`: "aws_sigv4",
	} {
		o, err := ParseOffer([]byte("{" + members + "}"))
		if err != nil || o.Key.Kind() != kind || kind == "" && (len(o.Key) > 0 || !o.HasToken()) {
			t.Errorf("%s gave a key of %d parts, and %v", members, len(o.Key), err)
		}
	}
}

func TestAMisspeltSettingIsRefusedEvenInAReply(t *testing.T) {
	for name, meant := range map[string]string{
		"baseUrl": "base_url", "base_uri": "base_url", "bse_url": "base_url", "refesh_token": "refresh_token",
		"client_secert": "client_secret", "expire_in": "expires_in",
	} {
		for _, more := range []string{"", `"token_type":"Bearer",`} {
			_, err := ParseOffer(fmt.Appendf(nil, `{"access_token":"a",%s%q:"x"}`, more, name))
			if !strings.Contains(fmt.Sprint(err), fmt.Sprintf("did you mean %q", meant)) {
				t.Errorf("%s%s gave %v", more, name, err)
			}
		}
	}
}
