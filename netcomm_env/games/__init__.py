"""The games that come with the platform. They use it as a game from outside would."""
