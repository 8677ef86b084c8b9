package auth

// Expired reports whether the credential is a stored token whose time has run out since it was resolved.
func (c *Credential) Expired() bool {
	stored := c.connection()
	return stored != nil && c.sign == nil && !stored.Token.Usable()
}
