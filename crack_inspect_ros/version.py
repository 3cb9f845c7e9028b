"""The release, as in package.xml."""

VERSION = "0.2.0"
