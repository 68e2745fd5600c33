package bring

import (
	"strings"
	"testing"
)

func TestASecretVariableIsToldFromADevelopmentValue(t *testing.T) {
	token := "ghp_" + "x7Kq2mZp9Lr4Tv8Wb3Nc6Yd1Hf5Gj0Sa2UeQ"
	for variable, isSecret := range map[string]bool{
		"PORT=3000":                  false,
		"API_KEY=":                   false,
		"MAX_TOKENS=4096":            false,
		"PASSWORD_MIN_LENGTH=12":     false,
		"POSTGRES_PASSWORD=postgres": false,
		"JWT_SECRET=dev-secret":      false,
		"USE_AUTH=yes":               false,
		"BASIC_AUTH=off":             false,
		"USE_AUTH=Disabled":          false,
		"DB_PASSWORD=null":           false,
		"SECRET_KEY=changethis":      false,
		"SECRET_KEY=CHANGE_ME":       false,
		"CACHE_KEY=v2":               false,
		"DATABASE_URL=postgres://postgres:postgres@localhost": false,
		"DATABASE_URL=postgres://app:devpass@db:5432/app":     false,
		"REDIS_URL=redis://cache.example.com:6379/0":          false,

		"BASIC_AUTH=on:yes42": true,
		"API_KEY=abc123":      true,
		"npm_token=abc123":    true,
		"PGPASSWORD=hunter2":  true,
		"INNOCENT=" + token:   true,
		"PEM=-----BEGIN RSA PRIVATE " + "KEY-----\nabc":       true,
		"DATABASE_URL=postgres://app:app@db.example.com/app":  true,
		"DATABASE_URL=postgres://app:Zx8-q2Lm0@localhost/app": true,
		"REDIS_URL=redis://:pw@cache.example.com":             true,
	} {
		err := CheckVariable(variable)
		if (err != nil) != isSecret {
			t.Errorf("%s gave %v", variable, err)
		}
		if inFile := CheckEnvFile(".env", []byte(strings.Replace(variable, "=", "='", 1)+"'\r\n")); (inFile != nil) != isSecret {
			t.Errorf("in a file, %s gave %v", variable, inFile)
		}
	}
	if CheckEnvFile(".env", []byte("A=1\n# OLD="+token)) == nil {
		t.Error("a token in a comment passes")
	}
}
