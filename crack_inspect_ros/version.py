"""The release, as in package.xml."""

VERSION = "0.1.0"
