package egress

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	"forge/pkg/model"
	"forge/pkg/model/grant"
)

// authority signs for the hosts that the door answers itself. Only one run of one sandbox trusts it.
type authority struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// validFor starts in the past, because the clock of an engine's virtual machine can be far behind.
func validFor(name string) *x509.Certificate {
	return &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().AddDate(0, 0, -30), NotAfter: time.Now().AddDate(1, 0, 0)}
}

// NewAuthority returns a new certificate authority.
func NewAuthority() (made model.Authority, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return made, err
	}
	template := validFor("forge gateway")
	template.IsCA, template.BasicConstraintsValid, template.KeyUsage = true, true, x509.KeyUsageCertSign
	if made.Certificate, err = x509.CreateCertificate(rand.Reader, template, template, key.Public(), key); err == nil {
		made.Key, err = x509.MarshalECPrivateKey(key)
	}
	return made, err
}

func authorityPEM(stored model.Authority) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: stored.Certificate}))
}

func loadAuthority(stored model.Authority) (_ *authority, err error) {
	a := &authority{}
	if a.certificate, err = x509.ParseCertificate(stored.Certificate); err == nil {
		a.key, err = x509.ParseECPrivateKey(stored.Key)
	}
	return a, err
}

// serving returns the settings of a server that stands in for target, whatever name the client then gives.
func (a *authority) serving(target grant.Target) (*tls.Config, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := validFor("a host, as forge answers for it")
	template.KeyUsage, template.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	if address, isAddress := target.Address(); !isAddress {
		template.DNSNames = []string{target.Host}
	} else if template.IPAddresses = []net.IP{address.AsSlice()}; address.IsLoopback() {
		template.DNSNames = []string{"localhost"}
	}
	leaf, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.key)
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{leaf}, PrivateKey: key}},
		NextProtos: []string{"http/1.1"}, MinVersion: tls.VersionTLS12}, err
}
