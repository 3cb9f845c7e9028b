"""The release, as in package.xml."""

VERSION = "0.4.0"
