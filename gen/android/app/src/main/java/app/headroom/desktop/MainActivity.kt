package app.headroom.desktop

import android.content.ComponentCallbacks2
import android.content.res.Configuration
import android.os.Bundle
import android.view.View
import androidx.activity.enableEdgeToEdge
import androidx.core.view.ViewCompat
import androidx.core.view.WindowInsetsCompat
import androidx.core.view.WindowInsetsCompat.Type

/** Tauri itself sends the back button to the page's history, and pauses to the Rust side. */
class MainActivity : TauriActivity() {
  /** In src-tauri/src/lifecycle/android.rs. */
  private external fun freeMemory()

  override fun onCreate(savedInstanceState: Bundle?) {
    enableEdgeToEdge()
    super.onCreate(savedInstanceState)
    // Many WebViews give a page no safe area and ignore the keyboard, so the page is kept clear of both.
    ViewCompat.setOnApplyWindowInsetsListener(findViewById<View>(android.R.id.content)) { view, insets ->
      val covered = insets.getInsets(Type.systemBars() or Type.displayCutout() or Type.ime())
      view.setPadding(covered.left, covered.top, covered.right, covered.bottom)
      WindowInsetsCompat.CONSUMED
    }
  }

  /** The activity outlives a change between light and dark. */
  override fun onConfigurationChanged(newConfig: Configuration) {
    super.onConfigurationChanged(newConfig)
    enableEdgeToEdge()
    window.setBackgroundDrawableResource(R.color.page)
  }

  /** Android 14 and later send only the background's level. Leaving the screen is no shortage. */
  @Suppress("DEPRECATION")
  override fun onTrimMemory(level: Int) {
    super.onTrimMemory(level)
    val isShort = level >= ComponentCallbacks2.TRIM_MEMORY_RUNNING_LOW
    if (isShort && level != ComponentCallbacks2.TRIM_MEMORY_UI_HIDDEN) freeMemory()
  }
}
