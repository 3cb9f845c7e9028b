"""Images from messages, bags and folders, and their pairing by stamp."""
