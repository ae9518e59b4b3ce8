"""What every task shares: the model catalogue, selection, trees and the registry."""
