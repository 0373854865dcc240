"""`import trees`: reads trees that were grown elsewhere, and stores them beside our own."""
