"""The release, as in package.xml."""

VERSION = "0.3.0"
