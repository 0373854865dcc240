"""The warehouse file: how it is opened and upgraded, and how each kind of thing is stored."""
