package model

// EventCopy is a file or a folder that the user copies in or out, or an image that they paste.
const EventCopy = "copy"
