package config

// Team holds the settings of a shared server or database.
type Team struct{}
