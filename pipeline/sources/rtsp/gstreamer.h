#pragma once

#include <gio/gio.h>
#include <gst/rtsp/rtsp.h>
#include <gst/sdp/sdp.h>

#include <memory>

// Owners for the objects of GLib and GStreamer. GStreamer itself is never initialised, so it loads no
// plug-ins, and GST_DEBUG cannot make it print a login.

namespace skysift::rtsp {

struct Free {
  void operator()(gchar* text) const { g_free(text); }
  void operator()(GError* error) const { g_error_free(error); }
  void operator()(GCancellable* cancellable) const { g_object_unref(cancellable); }
  void operator()(GSocket* socket) const { g_object_unref(socket); }
  void operator()(GSocketAddress* address) const { g_object_unref(address); }
  void operator()(GSocketAddressEnumerator* list) const { g_object_unref(list); }
  void operator()(GSocketConnectable* name) const { g_object_unref(name); }
  void operator()(GstRTSPConnection* connection) const { gst_rtsp_connection_free(connection); }
  void operator()(GstRTSPMessage* message) const { gst_rtsp_message_free(message); }
  void operator()(GstSDPMessage* message) const { gst_sdp_message_free(message); }
};

template <class T>
using Owned = std::unique_ptr<T, Free>;

}  // namespace skysift::rtsp
