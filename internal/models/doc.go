// Package models holds the built-in networks and tasks, and builds a model of any kind from its keys.
// The networks and tasks use only what packages nn and model offer to every user.
package models
